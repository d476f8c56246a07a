main:
  args: [--name, "Ada 退款; $HOME", ""]
  stdin: "one\r\ntwo\n"
  source:
    run.py: |
      import argparse, os, pickle, sys
      from dataclasses import dataclass
      from pathlib import Path
      import calendar, handler, lib.deep
      @dataclass
      class Point:
          x: int
      parser = argparse.ArgumentParser()
      parser.add_argument("--name")
      parser.add_argument("rest")
      print(__name__, __spec__, __package__, parser.prog, parser.parse_args())
      here = Path(__file__).resolve().parent
      print(sys.path[0] == str(here), sys.argv[0] == __file__, os.listdir())
      print((here / "../main/data.txt").read_text(), calendar.OWN, handler.OWN, lib.deep.OWN)
      print(pickle.loads(pickle.dumps(Point(1))), repr(input()), repr(sys.stdin.read()))
    data.txt: kept
    calendar.py: OWN = 1
    handler.py: OWN = 2
    lib/deep.py: OWN = 3
saved_on_windows:
  source:
    run.py: "\uFEFF#!/usr/bin/env python\r\nprint('''a\r\nb''')\r\n"
files:
  files: {in/a.csv: "a,b\n1,2\n", old.txt: old}
  source:
    run.py: |
      import atexit, csv, os, shutil, sqlite3, tempfile, zipfile
      from pathlib import Path
      print(list(csv.DictReader(open("in/a.csv"))))
      shutil.copy(__file__, "copy.py")
      shutil.copytree("in", "again")
      os.chmod("copy.py", 0o755)
      with tempfile.TemporaryDirectory() as folder:
          with zipfile.ZipFile(f"{folder}/a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
              archive.write(__file__, "run.py")
          print(zipfile.ZipFile(f"{folder}/a.zip").namelist())
          database = sqlite3.connect(f"{folder}/a.db")
          database.executescript("create table t (a); insert into t values (1)")
          print(database.execute("select a from t").fetchall(), Path.home().is_absolute())
          shutil.move(shutil.copy("old.txt", folder), "moved.txt")
      left_open = open("old.txt", "a")
      left_open.write(" and new")
      atexit.register(print, "bye")
unix:
  stdin: piped
  source:
    run.py: |
      import doctest, io, sys, tarfile, time, zipfile
      from pathlib import Path
      print("lost", file=open("/dev/null", "w"), flush=True)
      print(repr(open("/dev/null").read()), Path("/dev/stdin").read_text(), time.process_time() >= 0)
      with zipfile.ZipFile(io.BytesIO(), "w") as archive, tarfile.open(None, "w", io.BytesIO()) as tar:
          archive.write(__file__, "a")
          print(archive.getinfo("a").external_attr >> 16 & 0o600, tar.gettarinfo(__file__).mode & 0o600)
      class Holder:
          opener = open
      print(Holder().opener(__file__).name == __file__)
absent:
  says: ["open('absent')\n    ~~~~^^^^^^^^^^\nFileNotFoundError"]
  source: {run.py: "open('absent')"}
logging:
  says: ["INFO:root:hello", "UserWarning: careful"]
  source:
    run.py: |
      import io, logging, sys, warnings
      logging.basicConfig(level=logging.INFO)
      logging.info("hello")
      warnings.warn("careful")
      sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
      print("退款")
from_the_skills_folder:
  expect: [0, "3\n"]
  source: {run.py: "from main.lib.deep import OWN; print(OWN)"}
exit_code: {source: {run.py: "print('a'); raise SystemExit(258)"}}
exit_text: {says: [no input], source: {run.py: "import sys; sys.exit('no input')"}}
exit_at_once: {source: {run.py: "import atexit, os; atexit.register(print, 'x'); os._exit(7)"}}
exit_builtin: {source: {run.py: "exit(4)"}}
exception:
  says: ["(most recent call last):\n  File \"/skills/tidy/exception/run.py\", line 2", "1 / 0"]
  source: {run.py: "print('before')\n1 / 0"}
syntax_error: {says: [SyntaxError, line 1], source: {run.py: "print 'a'"}}
library:
  source:
    run.py: |
      import asyncio, getpass, hashlib, platform, signal, unittest, uuid, zoneinfo
      from concurrent.futures import ThreadPoolExecutor
      from datetime import datetime
      from urllib.request import urlopen
      async def twice(n):
          await asyncio.sleep(0.001)
          return 2 * n
      async def both():
          return await asyncio.gather(twice(1), twice(2))
      print(asyncio.run(both()), list(ThreadPoolExecutor().map(abs, [-1])))
      print(datetime(2030, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")).isoformat())
      print(hashlib.sha256(b"a").hexdigest(), len(str(uuid.uuid4())), bool(platform.platform()))
      signal.signal(signal.SIGINT, signal.SIG_DFL)
      print(urlopen("MOCK", b"urllib").read(), bool(getpass.getuser()))
      class Test(unittest.TestCase):
          def test(self):
              print("tested")
      unittest.main()
provided:
  expect: [0, "got a got b {'n': 1} {}\n"]
  source:
    run.py: |
      import os, httpx, requests
      from pydantic import BaseModel
      class Model(BaseModel):
          n: int
      replies = requests.post("MOCK", data="a").text, httpx.post("MOCK", content="b").text
      print(*replies, Model(n="1").model_dump(), dict(os.environ))
inline_dependencies:
  expect: [0, "{'a': [1]} 3.10\n"]
  source:
    run.py: |
      # /// script
      # dependencies = [
      #   "PyYAML", # It works without its native part.
      #   "idna==3.10",
      # ]
      # ///
      import idna, yaml
      print(yaml.safe_load("a: [1]"), idna.__version__)
requirements:
  expect: [1, "<a>\n"]
  says: ["skillhost: it needs lxml, a native package"]
  source:
    run.py: "import tabulate\nprint('<a>')\nimport docx"
    requirements.txt: "tabulate>=0.9 # tables\r\npython-docx\r\n"
undeclared:
  expect: [1, "install it\n"]
  says: ["it needs `docx`, which it does not declare"]
  source:
    run.py: "try:\n  import docx\nexcept ImportError:\n  print('install it'); raise SystemExit(1)"
subprocess:
  expect: [0, "no git\n"]
  says: ["skillhost: a script cannot start other programs here (subprocess)"]
  source:
    run.py: "import subprocess\ntry:\n  subprocess.run(['git'])\nexcept OSError:\n  print('no git')"
threads:
  expect: [1, ""]
  says: [cannot start threads]
  source: {run.py: "import threading; threading.Thread(target=print).start()"}
processes:
  expect: [1, ""]
  says: [(multiprocessing)]
  source: {run.py: "import multiprocessing; multiprocessing.Pool(1)"}
not_in_wasi:
  expect: [1, ""]
  says: [cannot work in WebAssembly]
  source: {run.py: import ctypes}
