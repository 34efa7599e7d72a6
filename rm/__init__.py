"""The HumanScore reward model: features, network, training, validation and scoring."""
