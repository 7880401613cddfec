echo '#define DEB_HOST_MULTIARCH ""' >src/lua5.4-deb-multiarch.h
rm src/lua.c src/luac.c
mkdir objects
cd objects
printf '%s\n' ../src/*.c "$SRC/target.c" | xargs -n 1 -P "$(nproc)" $CC $CFLAGS -I../src -c
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE -o "$OUT/target" ./*.o
