__import__("streamlit").write(f"Torch {__import__('torch').__version__}")
