"""The tracks that group the bundled lessons, in teaching order."""

type LessonId = int | str  # the value of the link parameter `lesson`: a number or a name

NUMBERED_LESSON_COUNT = 12  # a teacher's lessons are numbered from the next integer
DEFAULT_TRACK = "This course"

BUNDLED_TRACKS: dict[str, tuple[LessonId, ...]] = {
    "Foundations": (1, 2, 3, "anomalies"),
    "Learning features": (4, "masked", 5, "dictionary"),
    "Depth": (6, 7, 8),
    "Variational": (9, 10, 11, "reparameterisation", "disentangled"),
    "Generation": (12, "latent-flow", "conditional", "vq"),
}
TRACKS_BY_LESSON = {
    lesson_id: track for track, lesson_ids in BUNDLED_TRACKS.items() for lesson_id in lesson_ids
}
