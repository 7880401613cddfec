# This builds as OSS-Fuzz's scripts do: beside the checkout, into /usr/local, and into /work and /out.
mkdir -p /work /out
make -C /src/walker main.o
make install
$CC $CFLAGS -fsanitize=fuzzer -o /out/prog /src/walker/main.o /usr/local/lib/lookup.o
