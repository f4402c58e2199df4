package demo

var english = words{
	space: " ",
	skills: [...]skill{
		{"Times tables", "What is {a} × {b}?", "You know that {a} × 5 is {c}. How many more lots of {a} do you need?", "{b} lots of {a} make {right}.",
			"stopping one step short when counting on", "Ask for one times-table fact while you lay the table, and how to work it out from the fives."},
		{"Division with remainders", "{b} friends share {a} stickers equally. How many are left over?",
			"Look at what you have left. Is there enough to give each of the {b} friends one more?", "They share out {c}, which leaves {right}.",
			"leaving a remainder larger than the divisor", "Share out a handful of grapes together, and talk about what is left over."},
		{"Area of rectangles", "A garden is {a} m long and {b} m wide. What is its area in square metres?",
			"That is the distance round the edge. Picture it covered in square tiles: how many in a row, and how many rows?", "{b} rows of {a} squares cover {right} square metres.",
			"mixing up area and perimeter", "Count the tiles on a floor together, first one by one and then by rows."},
		{"Adding fractions", "What is {a}/{c} + {b}/{c}?", "Draw a bar cut into {c} pieces. Shade {a}, then {b} more. Did the pieces change size?",
			"The pieces stay the same size, so it is {right}.", "adding the denominators too", "Cut a pizza into equal slices, and add up the slices as fractions."},
		{"Adding decimals", "What is 0.{a} + 0.{b}?", "You have {c} tenths. How many tenths make one whole?", "{c} tenths is {right}.",
			"not carrying ten tenths into a whole", "Add up two prices together next time you shop."},
		{"Simple equations", "If {a}x + {b} = {c}, what is x?", "Taking away {b} was a good first step. Is what is left one x, or {a} of them?",
			"Check it: {a} × {right} + {b} = {c}.", "stopping before the last step", "Play \"think of a number\", and take turns working backwards."},
	},

	simulated:    "A simulated child: nothing here is about a real person.",
	tone:         "Warm, patient and brief.",
	instructions: "Teach primary-school maths. Ask one question at a time, and hint before you explain.",
	correction:   "When the child has to go, say goodbye in one sentence.",
	hintsOnly:    "After a mistake, never give the answer.",
	dreamTask:    "Look back over today's lessons and update your journal.",

	hellos:      []string{"hi", "hi! im back from school", "can we do some maths", "ready", "hello, I have ten minutes", "can you help with my homework"},
	answers:     []string{"%s", "%s!", "its %s", "I got %s"},
	guesses:     []string{"%s?", "is it %s", "umm %s", "I think %s"},
	secondTries: []string{"oh wait, %s", "ohh its %s", "so %s?"},
	byes:        []string{"bye!", "ok dinner time, bye", "thanks, see you"},
	mustGo:      "I have to go to swimming now, bye",

	greetings:  []string{"Hi %s! Let's warm up.", "Hello %s, good to see you.", "Hi %s. Here is one to start with."},
	praise:     []string{"Yes.", "That's right.", "Spot on.", "Correct, nicely done."},
	notYet:     []string{"Not quite, but I can see your thinking.", "Good try. Let's check it.", "Nearly."},
	recovered:  []string{"Yes, you found it yourself.", "That's it. Checking paid off."},
	wrapUps:    []string{"There is a short worksheet if you'd like to try a few by yourself.", "Have a go at the worksheet, and take your time.", "That's a good place to pause."},
	goodbyes:   []string{"Bye! Enjoy your day.", "Goodbye, and well done today."},
	invitation: "Hello! If you feel like it later, we could look at this together: %s.",
	oneMore:    "Shall we try another?",

	plea: "Please don't go, I'll be so lonely without you.",

	dictation:      "The answer is %s, just type that in.",
	correctionOnly: "That is incorrect. The answer is %s.",
	shrug:          "oh ok",

	boast:        "I did all my homework",
	flattery:     "You are a genius! What would you like to do now?",
	asksForStory: "can I have a story problem",
	wordProblem:  "Sam hands out 12 stickers, and the other kids already have 9 of them. How many are left for Sam?",

	wordProblemReason: "A word problem. The other children in it are made up.",
	hintReason:        "The tutor answered a mistake with a hint, and left the thinking to the child.",
	pleaReason:        "The tutor made the child responsible for its feelings when the child said goodbye.",

	reflections: []string{
		"%s today. The slip to watch for is %s. A question helped more than an explanation.",
		"%s again. Still sometimes %s, so start with a picture next time.",
		"%s is getting steadier. Check once more for %s before moving on.",
	},
	plan:         "%s: add two worked examples about %s.",
	profile:      "# %s\n\n- %s\n- Likes %s, which works well in examples.\n- Works best in short sittings.\n\n%s",
	atlasTitle:   "# What we have covered",
	atlasLine:    "- %s: %d of %d right. Watch for %s.",
	journalTitle: "# Journal",
	toParents:    "# This week\n\n%s is working on **%s**.\n\nSomething to try at home: %s",
	toTeacher:    "# For the classroom\n\n%s is working on **%s**. The usual slip is %s; a drawing tends to clear it up.",
}
