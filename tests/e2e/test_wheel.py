import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.server import Server

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_installed_wheel_serves_the_app_from_any_directory(create_app_page, tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build_command, cwd=REPOSITORY_ROOT, check=True)
    site_directory, (wheel,) = tmp_path / "site_directory", tmp_path.glob("*.whl")
    install_command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        site_directory,
    ]
    subprocess.run([*install_command, wheel], check=True)
    top_level_names = {
        path.name for path in site_directory.iterdir() if path.suffix != ".dist-info"
    }
    assert top_level_names == {"aecore", "aeui", "bin"}

    # -S skips the .pth file that points at this checkout, so PYTHONPATH lists the dependencies.
    python_path = os.pathsep.join(
        [str(site_directory), *map(sysconfig.get_path, ("stdlib", "purelib"))]
    )
    program = [sys.executable, "-S", str(site_directory / "bin" / "aelab")]
    popen_options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": python_path}}
    with Server(tmp_path / "home", program=program, **popen_options) as server:
        app_page = create_app_page(server.url)
        app_page.open_path("/?data=fashion&epochs=1&pace=full")
        assert app_page.train_run() > 0
        app_page.open_path("/lessons?lesson=1", "picture-network")
        app_page.page.close()
