from aeui.cli import main

main(prog_name="aelab")
