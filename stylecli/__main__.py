from stylecli.cli.app import app

app(prog_name="stylecli")
