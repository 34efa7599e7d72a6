"""Background work: processes at low priority that outlive the page that started them."""
