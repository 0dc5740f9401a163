from gbtutor.cli import main

main(prog_name="gbtutor")
