from newsprism.app.cli import main

main(prog_name="newsprism")
