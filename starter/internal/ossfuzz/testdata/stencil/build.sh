# None of these three lines can run twice.
mv words.dict render_fuzzer.options "$OUT"
mkdir seeds
mkdir templates/build

tar -C seeds -xf seeds.tar
zip -j "$OUT/render_fuzzer_seed_corpus.zip" seeds/*
cd templates/build
git submodule update --init
git log -1 --format=%h >version
for file in ../src/*.c ../fuzz/render_fuzzer.c; do
	$CC $CFLAGS -I../src -DSTENCIL_MAIN=stencil_main -c "$file"
done
library="buf.o directive.o expand.o util.o vars.o"
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE -o "$OUT/render_fuzzer" render_fuzzer.o $library
cp "$OUT/render_fuzzer" "$OUT/another_fuzzer"
$CC $CFLAGS -DSTENCIL_MAIN=main -c -o program.o ../src/main.c
$CC $CFLAGS -o ../stencil program.o $library
