"""Saying what a model's figures rest on."""


def origin_note(label_origin: str) -> str | None:
    """What must be said beside any result of a model with these labels, if anything."""
    if "scripted" not in label_origin:
        return None
    rests = "rests" if label_origin == "scripted" else "rests partly"
    return f"This model {rests} on scripted labels, so its figures say nothing about agreement with people."
