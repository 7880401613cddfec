# This definition has the habits of real ones. It starts in $SRC, gives its clone another name than the project's,
# and both adds to the clone and edits it.
FROM gcr.io/oss-fuzz-base/base-builder
WORKDIR $SRC
RUN git clone https://git.example/stencil templates
COPY render_fuzzer.c templates/fuzz/
RUN sed -i 's/^int main(/int STENCIL_MAIN(/' templates/src/main.c
RUN printf '@set a 1\n${a}\n' >first && echo plain >second && tar --owner=7 -cf seeds.tar first second && rm first second
COPY build.sh run_tests.sh render_fuzzer.options words.dict $SRC/
