"""The demo's reference motions, and the script that turns them into its rollouts."""
