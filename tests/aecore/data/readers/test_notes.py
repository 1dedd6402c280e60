from aecore.data.readers.notes import ExclusionNote, Note, format_exclusions


def test_exclusions_are_selected_by_type_and_not_by_text():
    notes = [ExclusionNote("Dropped 'a'."), Note("Left out nothing."), ExclusionNote("Also 'b'.")]
    assert format_exclusions(notes) == "Dropped 'a'. Also 'b'."
