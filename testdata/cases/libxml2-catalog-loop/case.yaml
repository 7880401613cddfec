repo: src
input: loop.sgml
build: >-
  { test -f Makefile || ./configure --disable-shared --without-python --without-zlib --without-lzma CFLAGS='-g -fsanitize=address -fno-omit-frame-pointer'; } && make -j2 xmllint xmlcatalog
reproduce: ./xmlcatalog --sgml "$INPUT" "-//Example//DTD None//EN"
