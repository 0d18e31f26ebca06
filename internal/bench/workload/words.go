package workload

// words holds 256 words of four letters, each with its leading space. They are
// common enough to be one token in a real vocabulary, and of one length so that
// they cost about the same in a byte-level one: a prompt's tokens are then close
// to a linear function of its words.
const (
	wordBytes = 5
	wordCount = len(words) / wordBytes

	words = "" +
		" able area army away baby back ball band bank base bear beat best bill body book" +
		" born both busy call calm came camp card care case cash cell city club coal coat" +
		" code cold come cook cool copy core cost crew dark data date dead deal dear deep" +
		" desk diet door down draw drop dust duty each east easy edge else even ever face" +
		" fact fair fall farm fast fear feed feel feet file fill film fine fire firm fish" +
		" five flat flow food foot form four free from fuel full fund gain game gate gave" +
		" gift girl give glad goal gold good grow hair half hand hard have head hear heat" +
		" held help here high hill hold hole home hope host hour huge idea iron item join" +
		" jump just keep kept kind king knew know lack lady lake land last late lead left" +
		" less life like line link list live load loan lock long lord lose loss lost love" +
		" made mail main make many mark mass meal mean meet mile milk mind mine miss mode" +
		" moon more move much must name neck need news next nice nine none note once only" +
		" open over pack page paid pain pair park part pass past path peak pick plan play" +
		" plot pool poor port post pull pure push race rain rank rare rate read real rest" +
		" rice rich ride ring rise risk road rock role roof room root rule safe salt same" +
		" sand seat ship shop show side sign size slow snow soft song star step tree wind"
)
