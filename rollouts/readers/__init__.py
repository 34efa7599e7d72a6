"""From files to arrays. Messages leave out the file's name, which `input_files.about` puts in front."""
