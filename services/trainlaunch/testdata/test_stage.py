import json
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "trainer"))
from stage import checksum, stage


class StageTest(unittest.TestCase):
    def setUp(self):
        self.shared, self.local = (Path(self.enterContext(tempfile.TemporaryDirectory())) for _ in range(2))
        for name in "ab":
            (self.shared / name).write_text(name)
        self.list(size=1)

    def list(self, size):
        listed = {name: {"size": size, "crc32": checksum(self.shared / name)} for name in "ab"}
        (self.shared / ".nuruk-export.json").write_text(json.dumps({"files": listed}))

    def test_only_what_is_missing_or_touched_is_copied(self):
        stage(self.shared, self.local)
        (self.shared / "a").unlink()
        (self.local / "b").write_text("torn")
        stage(self.shared, self.local)
        self.assertEqual([(self.local / name).read_text() for name in "ab"], ["a", "b"])

    def test_a_bad_copy_is_never_believed(self):
        (self.shared / "a").write_text("x")
        for _ in range(2):
            self.assertRaisesRegex(OSError, "fails its checksum", stage, self.shared, self.local)

    def test_a_small_disk_is_refused_before_copying(self):
        self.list(size=10**18)
        self.assertRaisesRegex(OSError, "GB free", stage, self.shared, self.local)
        self.assertEqual(list(self.local.iterdir()), [])


unittest.main()
