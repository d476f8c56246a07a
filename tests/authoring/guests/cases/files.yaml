- name: a mounted file can be read
  arguments: {op: read, text: /data/note.txt}
  expect: from a file
