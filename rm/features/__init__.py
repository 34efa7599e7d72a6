"""From rollouts to the network's inputs."""
