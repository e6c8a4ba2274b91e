import subprocess
import sys
from pathlib import Path


def test_two_laptops():
    example = Path(__file__).parents[1] / "examples" / "two_laptops.py"
    output = subprocess.run([sys.executable, example], check=True, capture_output=True, text=True).stdout
    assert 'env_vars = ["TICKETS_API_KEY"]' in output
    assert output.count("- Keep commits small.\n") == output.count("- Answer briefly.\n") == 2
