// SPDX-License-Identifier: GPL-2.0-or-later
/* The journal on a disk that is busy, and after damage. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "base/program.h"
#include "store/database.h"
#include "store/kills.h"
#include "tree.h"

#define PAGE 4096
#define JOBS 200
#define DAMAGE_SEEDS 60

/* Being defined here, fsync() and fdatasync() serve SQLite's library too. */
static atomic_int loop_syncs, thread_syncs;
static atomic_bool disk_is_busy;
static sem_t sync_begun, sync_may_end;

int fdatasync(int fd)
{
	if (gettid() == getpid()) {
		loop_syncs++;
		return 0;
	}
	thread_syncs++;
	if (disk_is_busy) {
		sem_post(&sync_begun);
		sem_wait(&sync_may_end);
	}
	return 0;
}

int fsync(int fd)
{
	return fdatasync(fd);
}

FIXTURE(journal)
{
	char directory[32];
	struct event_base *loop;
	struct journal journal;
};

static int open_journal(FIXTURE_DATA(journal) * self, const char *directory)
{
	struct error error;
	int err = journal_open(&self->journal, self->loop, directory, geteuid(), &error);

	if (err)
		say("%s", error.text);
	return err;
}

FIXTURE_SETUP(journal)
{
	copy_text(self->directory, "/tmp/journal-XXXXXX");
	self->loop = loop_new(LOOP_MANY_SOCKETS);
	ASSERT_EQ(0, chdir(must(mkdtemp(self->directory))));
	ASSERT_EQ(0, open_journal(self, "state"));
	sem_init(&sync_begun, 0, 0);
	sem_init(&sync_may_end, 0, 0);
	loop_syncs = 0;
}

FIXTURE_TEARDOWN(journal)
{
	disk_is_busy = false;
	sem_post(&sync_may_end);
	journal_close(&self->journal);
	event_base_free(self->loop);
	remove_tree(self->directory);
}

static struct journal_entry entry_for(u64 id, char *user, Wire__Record__State state)
{
	return (struct journal_entry){ .serial = id,
				       .record = WIRE(record, .job = id, .user = user,
						      .from_origin = true, .state = state) };
}

/* A job's id is its serial. */
static int add(struct journal *journal, char *user, Wire__Record__State state)
{
	static u8 command[1500];
	struct journal_entry entry = entry_for(journal->next_serial, user, state);
	Wire__JobSpec spec = WIRE(job_spec, .command = { sizeof(command), command });
	struct error error;

	return journal_add(journal, &entry, &spec.base, &error);
}

static void flushed(void *context, int err)
{
}

static void flush(FIXTURE_DATA(journal) * self)
{
	struct flush flush;

	flusher_wait(&self->journal.flusher, &flush, flushed, NULL);
	while (flush.number)
		event_base_loop(self->loop, EVLOOP_ONCE);
}

static off_t size_of(const char *path)
{
	struct stat file;

	return stat(path, &file) ? -1 : file.st_size;
}

TEST_F(journal, the_loop_never_syncs_and_the_log_stays_short)
{
	for (int i = 1; i <= 3000; i++) {
		ASSERT_EQ(0, add(&self->journal, "ada", JOB_QUEUED));
		if (i % 20 == 0)
			flush(self);
		ASSERT_LT(size_of("state/journal.db-wal"), 1500 * PAGE);
	}
	EXPECT_EQ(0, (int)loop_syncs);
	EXPECT_GT(size_of("state/journal.db"), 2500 * 1500);
}

TEST_F(journal, writes_go_on_during_each_sync_of_a_checkpoint)
{
	off_t size = size_of("state/journal.db");
	struct flush flush;

	for (int i = 0; i < 400; i++)
		ASSERT_EQ(0, add(&self->journal, "ada", JOB_QUEUED));
	disk_is_busy = true;
	flusher_wait(&self->journal.flusher, &flush, flushed, NULL);
	while (flush.number) {
		event_base_loop(self->loop, EVLOOP_NONBLOCK);
		if (sem_trywait(&sync_begun)) {
			usleep(1000);
			continue;
		}
		ASSERT_EQ(0, add(&self->journal, "ada", JOB_QUEUED));
		sem_post(&sync_may_end);
	}
	EXPECT_GE((int)thread_syncs, 3);
	EXPECT_GT(size_of("state/journal.db"), size);
	EXPECT_EQ(0, (int)loop_syncs);
}

/* A letter for the state of each job, by id, and a space for one that is missing. */
static bool take_state(void *states, const struct journal_entry *entry)
{
	if (entry->record.job - 1 < JOBS)
		((char *)states)[entry->record.job - 1] = "qrdfklu"[entry->record.state % 7];
	return true;
}

static char *list_states(struct journal *journal, bool ended_too, size_t count)
{
	static char states[JOBS + 1];
	struct error error;

	memset(states, ' ', JOBS);
	if (journal_each(journal, &(struct journal_filter){ .ended_too = ended_too }, take_state,
			 states, &error))
		return "unreadable";
	states[count] = '\0';
	return states;
}

TEST_F(journal, a_kill_covers_the_users_queued_jobs_so_far)
{
	struct journal *journal = &self->journal;
	struct error error;

	ASSERT_EQ(0, add(journal, "ada", JOB_QUEUED) ?: add(journal, "ada", JOB_RUNNING));
	ASSERT_EQ(0, add(journal, "bo", JOB_QUEUED) ?: add(journal, "ada", JOB_QUEUED));
	journal_remove(journal, 4);
	ASSERT_EQ(0, kills_add(journal, "ada", "why", &error));
	journal_close(journal);
	ASSERT_EQ(0, open_journal(self, "state"));
	ASSERT_EQ(0, add(journal, "ada", JOB_QUEUED));
	for (int is_applied = 0; is_applied < 2; is_applied++) {
		EXPECT_STREQ("krq q", list_states(journal, true, 5));
		EXPECT_STREQ(" rq q", list_states(journal, false, 5));
		EXPECT_EQ(4, database_number(journal->database, "SELECT count(*) FROM requests"));
		ASSERT_EQ(0, kills_apply(journal, &error));
	}
}

/* Takes the files as they are while the journal is open, which is how a crash leaves them. */
static int copy_state(void)
{
	remove_tree("copy");
	/* NOLINTNEXTLINE(cert-env33-c) */
	return system("cp -r state copy");
}

/* Cuts the database or its log short, or fills one of its pages with zeros or with noise. */
static bool damage(unsigned int seed)
{
	const char *path = seed % 2 ? "copy/journal.db" : "copy/journal.db-wal";
	unsigned int kind = seed / 2 % 3;
	off_t offset = seed < 6 ? 0 : rand_r(&seed) % max(size_of(path) / PAGE, 1) * PAGE;
	int fd = open(path, O_WRONLY);
	u8 page[PAGE] = {};
	bool is_done;

	for (size_t i = 0; kind == 2 && i < PAGE; i++)
		page[i] = rand_r(&seed);
	is_done = kind ? pwrite(fd, page, PAGE, offset) == PAGE : !ftruncate(fd, offset);
	close(fd);
	return is_done;
}

TEST_F_TIMEOUT(journal, damage_is_reported_and_no_started_job_is_queued_again, 250)
{
	int reported = 0, partly_saved = 0;
	char truth[JOBS + 1];
	struct error error;

	for (int i = 0; i < JOBS; i++)
		ASSERT_EQ(0, add(&self->journal, "ada", JOB_QUEUED));
	journal_close(&self->journal);
	ASSERT_EQ(0, open_journal(self, "state"));
	/* Only the log knows that these have started. */
	for (int id = 1; id <= JOBS / 10; id++) {
		struct journal_entry entry = entry_for(id, "ada", JOB_RUNNING);

		ASSERT_EQ(0, journal_update(&self->journal, &entry, &error));
	}
	flush(self);
	copy_text(truth, list_states(&self->journal, true, JOBS));

	for (unsigned int seed = 0; seed < DAMAGE_SEEDS; seed++) {
		struct journal opened, *copy = &opened;
		char *report, *states;

		ASSERT_EQ(0, copy_state());
		ASSERT_TRUE(damage(seed));
		ASSERT_EQ(0, journal_open(copy, self->loop, "copy", geteuid(), &error))
		TH_LOG("seed %u: %s", seed, error.text);
		report = journal_damage(copy);
		states = list_states(copy, true, JOBS);
		EXPECT_TRUE(report || !strcmp(states, truth)) TH_LOG("seed %u: %s", seed, states);
		for (int i = 0; i < JOBS; i++) {
			void *request = journal_request(copy, i + 1, &wire__job_spec__descriptor);

			ASSERT_TRUE(strchr("l ", states[i]) || (states[i] == truth[i] && request))
			TH_LOG("seed %u, job %d: %s", seed, i + 1, states);
			wire__job_spec__free_unpacked(request, NULL);
		}
		reported += !!report;
		partly_saved += report && strchr(states, 'q');
		free(report);
		EXPECT_EQ(0, add(copy, "ada", JOB_QUEUED));
		journal_close(copy);
	}
	EXPECT_GT(reported, DAMAGE_SEEDS / 2);
	EXPECT_GT(partly_saved, 0);
}

TEST_HARNESS_MAIN
