from authoring.cli.main import main

main(prog_name="trigmine")
