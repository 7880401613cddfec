package main

import (
	"fmt"
	"strings"
)

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }

func share(part, whole int64) string {
	percent := 100 * float64(part) / float64(whole)
	return fmt.Sprintf("%s, %.0f%% of %s of text", megabytes(part), percent, megabytes(whole))
}

func table(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Printf("| %s ", strings.ReplaceAll(fmt.Sprint(cell), "|", `\|`))
	}
	fmt.Println("|")
}
