make scale.o scale_fuzzer.o
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE -o "$OUT/scale_fuzzer" scale.o scale_fuzzer.o
