from auditnb.cli import main

main(prog_name="auditnb")
