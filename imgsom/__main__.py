from imgsom.cli import main

main()
