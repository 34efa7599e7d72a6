"""What the motion and rollout readers share: file formats, conventions, physical checks and resampling.

Messages raised here leave out the file's name, which `access.about` puts in front.
"""
