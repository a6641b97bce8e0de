"""Plotly figures, as plain dicts. Nothing here imports Streamlit."""
