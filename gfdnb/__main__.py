from gfdnb.cli import app

app(prog_name="gfdnb")
