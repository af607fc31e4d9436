from shapematch.cli import program

program()
