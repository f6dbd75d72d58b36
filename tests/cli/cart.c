/* A CART learner for `purecart conform`: Gini, classes, complete numbers, max_depth and min_leaf.
 * It reads one case from standard input and writes nested JSON. Compile it with -DCOUNT=uint8_t for a fault. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef COUNT
#define COUNT int
#endif
enum { MOST_ROWS = 1 << 17, MOST_COLUMNS = 512, MOST_CLASSES = 512 };

static char text[1 << 24], labels[MOST_CLASSES][16];
static double *x[MOST_COLUMNS], *key;
static int y[MOST_ROWS], order[MOST_ROWS], rows, columns, classes, max_depth, min_leaf;

/* The text after the next occurrence of a key, or NULL. */
static char *after(char *from, const char *name) {
    char *found = strstr(from, name);
    return found ? found + strlen(name) : NULL;
}

static void read_case(void) {
    if (!fread(text, 1, sizeof text - 1, stdin)) exit(1);
    char *at = after(text, "\"target\": ["), label[16];
    for (; *at != ']'; rows++) {
        char *open = strchr(at, '"') + 1, *close = strchr(open, '"');
        snprintf(label, sizeof label, "%.*s", (int)(close - open), open);
        while (y[rows] < classes && strcmp(labels[y[rows]], label)) y[rows]++;
        if (y[rows] == classes) strcpy(labels[classes++], label);
        order[rows] = rows;
        at = close + 1;
    }
    for (at = text; (at = after(at, "\"values\": ")); columns++) {
        x[columns] = malloc(rows * sizeof(double));
        for (int row = 0; row < rows; row++) x[columns][row] = strtod(at + 1, &at);
    }
    at = after(text, "\"max_depth\": ");
    max_depth = *at == 'n' ? MOST_ROWS : atoi(at);
    min_leaf = atoi(after(text, "\"min_leaf\": "));
}

static int by_key(const void *a, const void *b) {
    double first = key[*(const int *)a], second = key[*(const int *)b];
    return (first > second) - (first < second);
}

static void sort(int *part, int size, int column) {
    key = x[column];
    qsort(part, size, sizeof *part, by_key);
}

static void grow(int *part, int size, int depth) {
    COUNT counts[MOST_CLASSES] = {0};
    int majority = 0, best_column = -1, best_size = 0, is_pure = 1;
    double best = -1;
    for (int i = 0; i < size; i++) counts[y[part[i]]]++, is_pure &= y[part[i]] == y[part[0]];
    for (int c = 0; c < classes; c++) majority = counts[c] > counts[majority] ? c : majority;
    for (int column = 0; column < columns && !is_pure && depth < max_depth; column++) {
        COUNT left[MOST_CLASSES] = {0};
        sort(part, size, column);
        for (int n = 1; n < size; n++) {
            left[y[part[n - 1]]]++;
            if (key[part[n - 1]] == key[part[n]] || n < min_leaf || size - n < min_leaf) continue;
            double purity = 0; /* the Gini gain, but for a constant and a factor */
            for (int c = 0; c < classes; c++) {
                double low = left[c], high = counts[c] - left[c];
                purity += low * low / n + high * high / (size - n);
            }
            if (purity > best) best = purity, best_column = column, best_size = n;
        }
    }
    if (best_column < 0) {
        printf("{\"prediction\": \"%s\"}", labels[majority]);
        return;
    }
    sort(part, size, best_column);
    double threshold = key[part[best_size - 1]] / 2 + key[part[best_size]] / 2;
    printf("{\"feature\": %d, \"threshold\": %.17g, \"children\": [", best_column, threshold);
    grow(part, best_size, depth + 1);
    printf(", ");
    grow(part + best_size, size - best_size, depth + 1);
    printf("]}");
}

int main(void) {
    read_case();
    grow(order, rows, 0);
    return 0;
}
