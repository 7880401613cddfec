./configure --disable-shared --without-python --without-zlib --without-lzma
make -j"$(nproc)" libxml2.la
$CC $CFLAGS -Iinclude -c "$SRC/target.c"
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE -o "$OUT/target" target.o .libs/libxml2.a
