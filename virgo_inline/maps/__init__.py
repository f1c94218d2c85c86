"""Shocks as images: for measuring, and for showing. It knows neither files nor matplotlib."""
