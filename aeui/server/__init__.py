"""The server around Streamlit: who gets in, our own routes, start-up and shut-down."""
