/* Replacing a file. It is built twice, the second time with system_posix.c. Root would hide the faults, so it acts as
 * another user. The linker passes fsync, rename and pwrite through here. */
#include "support/library.h"
#include "table/stream/source.h"

#include <kernmach/kernmach.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { USER = 4321, OWNER = 4322 }; /* each with a group of the same number */

static km_context *ctx;
static char calls[16];               /* f: a file was synced, r: renamed, d: a folder was synced */
static int rename_error, sync_error; /* or 0 */
static off_t disk_size;              /* past which pwrite fails, or 0 */

static int note_call(char letter, int error)
{
    if (strlen(calls) + 1 < sizeof calls)
        calls[strlen(calls)] = letter;
    errno = error;
    return error ? -1 : 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_rename(const char *from, const char *to);
ssize_t __real_pwrite(int descriptor, const void *bytes, size_t count, off_t at);

int __wrap_fsync(int descriptor)
{
    struct stat file;
    return fstat(descriptor, &file) ? -1 : note_call(S_ISDIR(file.st_mode) ? 'd' : 'f', sync_error);
}

int __wrap_rename(const char *from, const char *to)
{
    return note_call('r', rename_error) ? -1 : __real_rename(from, to);
}

ssize_t __wrap_pwrite(int descriptor, const void *bytes, size_t count, off_t at)
{
    if (disk_size && at >= disk_size)
        return note_call('w', ENOSPC);
    return __real_pwrite(descriptor, bytes,
                         disk_size && at + (off_t)count > disk_size ? (size_t)(disk_size - at) : count, at);
}
// NOLINTEND(bugprone-reserved-identifier)

static int start(void **state)
{
    (void)state;
    run_ok("chmod 755 .; mkdir -m 777 folder spare; printf old >folder/file; chmod 666 folder/file");
    memset(calls, 0, sizeof calls);
    rename_error = sync_error = 0;
    disk_size = 0;
    ctx = km_context_create();
    return !ctx;
}

/* Nothing may be left behind. */
static int finish(void **state)
{
    (void)state;
    km_context_free(ctx);
    return strcmp(run_ok("chmod 755 folder; find folder spare -type f; rm -r folder spare").out, "folder/file\n") != 0;
}

/* Writes folder/file as that user, if this is root. */
static km_status write_as(unsigned user, const char *text, bool commits)
{
    const bool root = getuid() == 0;
    km_output *output = NULL;
    assert_false(setenv("TMPDIR", "spare", 1) || (root && (setregid(user, user) || setresuid(user, user, 0))));
    km_status status = km_output_open(ctx, "folder/file", &output);
    if (status == KM_OK) {
        fputs(text, km_output_stream(output));
        status = commits ? km_output_commit(ctx, output) : km_output_flush(ctx, output);
    }
    km_output_free(output);
    assert_false(unsetenv("TMPDIR") || (root && (setresuid(0, 0, 0) || setregid(0, 0))));
    return status;
}

static void check_write(unsigned user, const char *text)
{
    const char *const describe = "stat -c '%u %g %a' folder/file", *before = run_ok("%s", describe).out;
    if (write_as(user, text, true) != KM_OK)
        fail_msg("%s", km_context_error(ctx));
    assert_string_equal(read_file("folder/file"), text);
    assert_string_equal(run_ok("%s", describe).out, before);
}

static void check_refusal(const char *cause)
{
    assert_int_equal(write_as(USER, "longer than before", true), KM_ESYSTEM);
    assert_contains(km_context_error(ctx), cause);
    assert_string_equal(read_file("folder/file"), "old");
}

static void a_model_is_synced_before_it_is_renamed(void **state)
{
    (void)state;
    write_file("rows.csv", "x,label\n1,a\n2,b\n");
    talk_of_fit("rows.csv", "");
    assert_string_equal(calls, "frd");
    const char *model = read_file("model");
    sync_error = EIO;
    assert_contains(talk_of_fit("rows.csv", "cost=9"), strerror(EIO));
    assert_string_equal(read_file("model"), model);
    sync_error = EINVAL;
    talk_of_fit("rows.csv", "cost=9");
    assert_string_not_equal(read_file("model"), model);
}

static void the_owner_group_and_mode_are_kept(void **state)
{
    (void)state;
    run_ok("chmod 2676 folder/file");
    check_write(0, "by the owner");
    if (getuid() != 0)
        return;
    run_ok("chown %d:%d folder/file; chmod 660 folder/file", OWNER, USER);
    check_write(0, "by root");
    check_write(USER, "by one of the group");
    check_write(OWNER, "by an owner outside the group");
    run_ok("chmod +t folder");
    check_write(USER, "in a sticky folder");
}

#ifndef POSIX_ALONE
static void an_access_control_list_is_kept(void **state)
{
    (void)state;
    /* Version 2; then the owner, user 7, the group, the mask and others. */
    static const char list[] = "\2\0\0\0"
                               "\1\0\6\0\377\377\377\377"
                               "\2\0\6\0\7\0\0\0"
                               "\4\0\0\0\377\377\377\377"
                               "\20\0\6\0\377\377\377\377"
                               "\40\0\0\0\377\377\377\377";
    char found[sizeof list];
    if (setxattr("folder/file", "system.posix_acl_access", list, sizeof list - 1, 0))
        skip();
    check_write(0, "new");
    assert_int_equal(getxattr("folder/file", "system.posix_acl_access", found, sizeof found), sizeof list - 1);
    assert_memory_equal(found, list, sizeof list - 1);
}
#endif

static void a_file_in_a_read_only_folder_is_written_whole_or_not_at_all(void **state)
{
    (void)state;
    run_ok("chmod 555 folder");
    assert_int_equal(write_as(USER, "from a fit that then fails", false), KM_OK);
    assert_string_equal(read_file("folder/file"), "old");
    disk_size = 8;
    check_refusal(strerror(ENOSPC));
    disk_size = 0;
    check_write(USER, text_of("%0200000d", 1));
    check_write(USER, "old");
    run_ok("chmod 555 spare");
    check_refusal("TMPDIR");
}

static void a_read_only_file_is_refused(void **state)
{
    (void)state;
    run_ok("chmod 444 folder/file");
    check_refusal(strerror(EACCES));
}

static void a_mount_point_is_written_in_place(void **state)
{
    (void)state;
    rename_error = EBUSY;
    check_write(0, "new");
}

static void a_pipe_is_copied_to_be_read_again(void **state)
{
    (void)state;
    run_ok("seq 9000 | sed 's/.*/&.5,&.25/' >rows.csv; mkfifo pipe; timeout 60 cp rows.csv pipe &>/dev/null &");
    assert_false(setenv("TMPDIR", "spare", 1));
    km_options *options = km_options_create();
    km_source *source = NULL;
    km_context_set_memory(ctx, 100000);
    assert_false(km_options_set(ctx, options, "nystrom", "5") || km_source_open(ctx, "pipe", options, &source) ||
                 unsetenv("TMPDIR"));
    assert_int_equal(source ? source->statistics.rows.selected : 0, 9000);
    km_source_free(source);
    km_options_free(options);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(a_model_is_synced_before_it_is_renamed),
                                       TEST(the_owner_group_and_mode_are_kept),
#ifndef POSIX_ALONE
                                       TEST(an_access_control_list_is_kept),
#endif
                                       TEST(a_file_in_a_read_only_folder_is_written_whole_or_not_at_all),
                                       TEST(a_read_only_file_is_refused),
                                       TEST(a_mount_point_is_written_in_place),
                                       TEST(a_pipe_is_copied_to_be_read_again)};
    return RUN_IN_FOLDER(tests);
}
