"""Labels in and out. The two verbs are `importing.import_labels` and `exporting.export_labels`."""
