"""Policies that describe themselves: their descriptions, observation terms and embedded motions."""
