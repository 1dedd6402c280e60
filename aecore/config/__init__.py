"""Settings, presets and run specifications. Nothing here imports Torch."""
