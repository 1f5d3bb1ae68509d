from mergebook.cli import main

main(prog_name="mergebook")
