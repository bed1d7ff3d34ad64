from tok_cli import main

main()
