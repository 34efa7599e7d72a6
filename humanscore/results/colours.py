"""The colours of every chart. They are legible on light and dark pages."""

OURS, OTHER, WARNING = "#2a78d6", "#8a8f98", "#d64a3a"
