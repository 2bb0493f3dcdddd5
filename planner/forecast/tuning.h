#pragma once

#include <array>
#include <cstdint>

#include "lib/api/units.h"

// Every number that the forecast depends on, with its reason. Memories and periods are in minutes.
namespace spillway::tuning {

// Tracking the level.

// From less than a minute, for a surge, to hours, for a trickle whose minutes are mostly chance.
inline constexpr std::array kLevelMemories = {0.5, 2.0, 5.0, 12.0, 30.0, 120.0};
// A line through two or three minutes is mostly noise. This much is added to the variance of its times.
inline constexpr double kSlopeDamping = 0.5;
// Guesses are judged over about this long, so that the best for a match is found within the match.
inline constexpr double kGuessMemory = 90;
// A guess loses this much log-weight for each squared standard error. Errors of neighbouring minutes overlap,
// so it is less than the half that independent ones would call for.
inline constexpr double kGuessEagerness = 0.08;
// The squared standard errors that a line starts with. Noise throws a line much further than it does a mean.
inline constexpr double kLineHandicap = 15;
// The error of a forecast is taken to be this part of it at first, as if from this many minutes.
inline constexpr double kErrorAtFirst = 0.2;
inline constexpr double kMinutesAtFirst = 10;
// The error is measured over about this long: traffic is noisier at some times of day than at others.
inline constexpr double kErrorMemory = 120;
// However steady traffic has been, it is not trusted to be steadier than this.
inline constexpr double kLeastError = 0.04;
inline constexpr double kMostError = 1.5;
// The error falls as this power of the rate. It would be a half if callers were independent, and zero if they
// all moved together.
inline constexpr double kAveragingOut = 0.4;
// A minute for which fewer requests were expected tells nothing of a forecast's error.
inline constexpr double kLeastRequestsJudged = 1;
// No request comes by chance once in 20,000 times if this many are expected.
inline constexpr double kSilenceNoticed = 10;

// Noticing a shift.

// A rate that is this many standard errors from the forecast is a shift, and not noise.
inline constexpr double kSurprise = 5;
// A shift that lasts this long is the new level.
inline constexpr int kLongestShift = 30;
// A fall may be only a pause. It is doubted for this many start-ups, or this long if that is less.
inline constexpr double kStartupsDoubted = 2.5;
inline constexpr double kLongestPause = 5;
// Even a trickle is taken to have stopped after this long without a request.
inline constexpr int kMinutesUntilStopped = 60;
// After a longer gap in the history, the level before it says little.
inline constexpr int64_t kLongestGapBridged = 10;
// Live traffic is read in spans of this part of a start-up, so that noticing a shift adds little to that.
inline constexpr double kSpanPerLead = 0.1;
inline constexpr Seconds kShortestSpan = 3s;
inline constexpr Seconds kLongestSpan = 15s;
// A steady rise is looked for in runs of this many minutes. In a shorter run, a single step looks like one.
inline constexpr std::array<size_t, 4> kRiseMinutes = {5, 6, 8, 12};

// The rise must be this many times what one minute has differed from the next, over about this long.
inline constexpr double kRiseOverJitter = 6;
inline constexpr double kJitterMemory = 60;
// A line must explain this share of a run's variance. It explains at most 0.8 of a single step's.
inline constexpr double kStraightRise = 0.85;

// The time of day and of the week.

// The weight of the latest day or week in what is usual for a time.
inline constexpr double kSeasonLearningRate = 0.3;
// How well the usual foretold what came is judged over this many slots, which is two days.
inline constexpr double kSeasonTrustSlots = 288;
// The evidence that trust needs: as much as a few slots that were a tenth off.
inline constexpr double kSeasonDoubt = 0.02;
// The calendar changes a forecast by no more than this factor. A larger rise is a surge.
inline constexpr double kMostSeason = 2;

// Bursts within a minute.

// Live seconds are kept for this long, so that a burst once a minute is seen to repeat.
inline constexpr size_t kSecondsKept = 150;
// A burst is ordinary if two of the last this many minutes had one at least 1/kOrdinaryBurstFactor its size.
// Rarer ones are surges, which leave time to give nodes up between them.
inline constexpr size_t kBurstMinutes = 10;
inline constexpr double kOrdinaryBurstFactor = 2;
// A burst of a second up to this size is always ordinary. The busiest second of a minute has a size of 2.3 by
// chance.
inline constexpr double kSmallBurst = 6;
inline constexpr double kBurstMemory = 30;
// Bursts that take less than this share of the time are forgotten. No price of misses would buy for them.
inline constexpr double kNegligibleShare = 1e-5;

// Surges.

// The periods that clocks and calendars give to traffic.
inline constexpr std::array<int64_t, 17> kPeriods = {2,  3,   4,   5,   6,   10,  15,   20,    30,
                                                     60, 120, 180, 240, 360, 720, 1440, 10'080};
// How many minutes early or late a sighting may be: a cron job's, a broadcast's, or the start of a working
// day.
inline constexpr std::array kTolerances = {0, 1, 3, 15, 60};
// A pattern that takes in more than this share of its period says too little to be worth having.
inline constexpr double kWidestPattern = 0.5;
// A pattern must be e to this power times likelier than chance. That is little, since a false one costs only
// a few orders: two surges an hour or a day apart reach it. More surges give more coincidences, so each
// doubling asks for more.
inline constexpr double kPatternEvidence = 2.9;
inline constexpr double kEvidencePerDoubling = 1;
// Until a pattern has this much more evidence, its surges are also expected off the clock.
inline constexpr double kFirmEvidence = 3;
// Each sighting is also tried shifted by up to this many tolerances, divided by the root of the sightings.
inline constexpr double kShiftTried = 2;
// A pattern is broken once its absence would have less than this chance. None is taken to come more often
// than kSurestPattern of the time, so one survives a weekend, and is dropped at its third absence.
inline constexpr double kBrokenBelow = 0.005;
inline constexpr double kSurestPattern = 0.85;
// The rate of surges off the clock leaves out this many: one surge is no habit, and two are half of one.
inline constexpr double kSurgesDiscounted = 1.5;
// A surge counts toward the rate of those up to this many times as high. So small ones make no large one
// likelier.
inline constexpr double kLikeHeights = 2;
// The next surge off the clock may be this many times as high as one that has been seen.
inline constexpr double kHigherSurge = 2;
// Surges that are further apart than this are left to the calendar. A fleet that stood by for them day and
// night would be idle nearly always.
inline constexpr double kLongestUsualGap = 360;
// A bound on the work: this many surges are always kept, and never more than twice as many.
inline constexpr size_t kSurgesKept = 64;
// The standard deviation of a surge's height around that of an earlier one, as a part of it.
inline constexpr double kSurgeError = 0.05;
// However sure a surge is, calm traffic keeps this weight.
inline constexpr double kLeastCalmShare = 0.01;

}  // namespace spillway::tuning
