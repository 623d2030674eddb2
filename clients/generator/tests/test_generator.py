"""Against the document of the real daemon at HONGBAO_HTTP, which `make test` starts."""

import copy
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
LANGUAGES = ["python", "java", "go", "typescript"]


def served_document():
    connection = http.client.HTTPConnection(os.environ["HONGBAO_HTTP"])
    connection.request("GET", "/v1/openapi.json")
    with connection.getresponse() as response:
        return json.load(response)


def with_one_more_call(document):
    """The daemon answers the new call too, since its path is a wallet's under another name."""
    operation = copy.deepcopy(document["paths"]["/v1/users/{user}"]["get"])
    operation["parameters"][0] |= {"name": "wearer", "x-hongbao-name": "wearer"}
    operation["x-hongbao-method"] = "user_badge"
    operation["x-hongbao-answer"]["schema"] = "Badge"
    document["paths"]["/v1/users/{wearer}"] = {"get": operation}
    document["components"]["schemas"]["Badge"] = {
        "type": "object",
        "required": ["balance", "sent"],
        "properties": {
            "balance": {"type": "integer"},
            "sent": {"$ref": "#/components/schemas/Total"},
            "worn_since": {"type": ["string", "null"], "format": "date-time"},
        },
    }
    return document


def python(*arguments, **options):
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def generate(document, *options):
    return python("-m", "clients.generator", "-", *options, input=json.dumps(document), cwd=ROOT)


class Generator(unittest.TestCase):
    def setUp(self):
        self.clients = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_succeeds(self, finished):
        self.assertEqual(finished.returncode, 0, finished.stderr)
        return finished.stdout

    def test_the_committed_files_are_up_to_date(self):
        self.assert_succeeds(generate(served_document(), "--check"))

    def test_a_new_call_makes_every_client_stale(self):
        finished = generate(with_one_more_call(served_document()), "--check")
        self.assertEqual(finished.returncode, 1)
        for language in LANGUAGES:
            self.assertIn(f"clients/{language}/", finished.stderr)

    def test_a_new_call_gets_a_method_and_a_model_in_every_language(self):
        shutil.copytree(ROOT / "clients/python", self.clients / "python")
        document = with_one_more_call(served_document())
        self.assert_succeeds(generate(document, "--into", self.clients))
        for language, method, model in [
            ("python", r"def user_badge\(wearer: str\)", r"class Badge\b"),
            ("java", r"Badge userBadge\(String wearer\)", r"class Badge\b"),
            ("go", r"\) UserBadge\(ctx context.Context, wearer string", r"type Badge struct"),
            ("typescript", r"userBadge\(\s*wearer: string", r"interface Badge\b"),
        ]:
            files = (self.clients / language).rglob("*.*")
            source = "".join(it.read_text("utf-8", "replace") for it in files if it.is_file())
            for pattern in method, model:
                self.assertTrue(re.search(pattern, source), f"{language} lacks {pattern}")

        program = """
import os, hongbao
with hongbao.Client(os.environ["HONGBAO_BINARY"], os.environ["HONGBAO_API_KEY"]) as client:
    client.deposit("小明/1", 70, key="badge")
    print(client.user_badge(wearer="小明/1"))
"""
        printed = self.assert_succeeds(python("-c", program, cwd=self.clients / "python"))
        self.assertEqual(
            printed, "Badge(balance=70, sent=Total(count=0, amount=0), worn_since=None)\n"
        )

    def test_only_generated_files_are_removed(self):
        document, options = served_document(), ["--only", "python", "--into", self.clients]
        self.assert_succeeds(generate(document, *options))
        package = self.clients / "python/hongbao"
        shutil.copy(package / "_codes.py", package / "left_over.py")
        (package / "by_hand.py").write_text("# Mine.\n")
        printed = self.assert_succeeds(generate(document, *options))
        self.assertEqual(printed, f"removed {package / 'left_over.py'}\n")
        self.assertEqual({it.name for it in package.glob("*.py")}, {"_codes.py", "by_hand.py"})
