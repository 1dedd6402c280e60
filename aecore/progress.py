"""Progress bars, for a terminal's stderr and for notebooks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
lazy from IPython.display import display  # used only inside a kernel, which has IPython

type ProgressUpdate = Callable[[int, str], None]  # takes the completed count and a description


def create_progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn("{task.percentage:>3.0f}%"),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(file=sys.stderr),
        redirect_stdout=False,
        refresh_per_second=4,
    )


@contextmanager
def show_progress(total: int, description: str) -> Iterator[ProgressUpdate]:
    """Show a bar in a notebook or an interactive terminal. A pipe or a file gets no output."""
    bar = create_progress_bar()
    task = bar.add_task(description, total=total)
    # In a notebook, Rich's live display needs ipywidgets and is not saved. A display handle is.
    handle = display(bar, display_id=True) if bar.console.is_jupyter else None
    bar.disable = bar.console.is_jupyter or not bar.console.is_interactive

    def update_bar(completed: int, description: str) -> None:
        bar.update(task, completed=completed, description=description)
        if handle:
            handle.update(bar)

    with bar:
        yield update_bar
