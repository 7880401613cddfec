repo: src
input: delivery-note.txt
build: make -j2 CFLAGS="-g -O0 -Wall -Wextra -fsanitize=address"
reproduce: ./stencil "$INPUT"
test: sh tests/run.sh
