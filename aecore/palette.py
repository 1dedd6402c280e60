"""The colours of classes, which the app and a run's summary share."""

# Chosen to maximise the smallest OKLab distance, with normal vision and with each dichromacy,
# among colours that show on both the light and the dark background.
CLASS_COLOURS = (
    "#1450f5", "#dc7800", "#00b47d", "#d70046", "#9605aa",
    "#05cdff", "#a07dff", "#c8c300", "#006e00", "#ff91c3",
)  # fmt: skip
