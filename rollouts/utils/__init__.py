"""What every package needs: errors, atomic writes, the parallel map, statistics, progress and wording."""
