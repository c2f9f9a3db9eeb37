from gfdnb.cli.app import app

app(prog_name="gfdnb")
