from aecore import Run
from aecore.storage.run_file import read_run_file, serialize_run


def reopen_run(run, directory, **header_fields):
    """Save `run` with `header_fields` replaced, and open the file."""
    path = directory / "reopened.aerun"
    run.save(path)
    header, *contents = read_run_file(path)
    path.write_bytes(serialize_run(header.model_copy(update=header_fields), *contents))
    return Run.open(path, run.data)
