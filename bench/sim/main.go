// Sim measures the statistics of package stat on simulated children and on a real log, and prints Markdown tables.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	seed := flag.Uint64("seed", 2026, "random seed")
	agents := flag.Int("agents", 5000, "agents for each row of the Goodhart table")
	runs := flag.Int("runs", 2000, "runs for each row of the other tables")
	log := flag.String("school", "../../shared/data/school/answers.tsv", "a real log of answers")
	flag.Parse()
	reportSchool(os.Stdout, *seed, *log)
	fmt.Println()
	reportGoodhart(os.Stdout, *seed, *agents)
	fmt.Println()
	reportCompare(os.Stdout, *seed, *runs)
	fmt.Println()
	reportBacktest(os.Stdout, *seed, *runs)
}
